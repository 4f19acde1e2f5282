"""What the user did not edit is saved as it came."""

import re
import zipfile

import pytest

from skiagraph.cli import main
from skiagraph.flame import Palette, Variation, load_flames, save_flames
from skiagraph.flame.editing import edits
from skiagraph.flame.editing.palettes import default_palette
from skiagraph.flame.formats import flame_xml, parse_flames
from skiagraph.flame.formats.writing import _in_order

pytestmark = pytest.mark.filterwarnings("ignore::skiagraph.SkiagraphWarning")

XFORM = '<xform weight="1.0" color="0" symmetry="-1" linear3D="0.50" Spherical3D="0.5" coefs="1 0 0 1 0 0"/>'
GOOD = f'<flame name="Glühen" palette="9999" oversample="2" scale="1e1" cam_zoom="2">{XFORM}</flame>'
BAD = '<flame name="bad" scale="much"></flame>'
PACK = f'<flames name="mine">\r\n{GOOD}\r\n{BAD}\r\n<!-- last -->{GOOD.replace("Glühen", "b")}</flames>\r\n'


def attributes(text):
    """Each tag's, by a reading that shares nothing with ours."""
    tags = re.findall(r"""<([\w-]+)((?:[^>"]|"[^"]*")*)>""", text)
    return [
        {"": tag.lower()} | {name.strip(): v for name, v in re.findall(r'([^="]+)="([^"]*)"', rest)}
        for tag, rest in tags
    ]


def differences(before, after):
    pairs = zip(attributes(before), attributes(after), strict=True)
    return [(name, b.get(name)) for a, b in pairs for name in a | b if a.get(name) != b.get(name)]


def test_the_corpus_is_saved_byte_for_byte_and_an_edit_changes_its_own_attribute(data, tmp_path):
    with zipfile.ZipFile(data / "flames" / "corpus.zip") as corpus:
        corpus.extractall(tmp_path)
    paths = list(tmp_path.glob("*/*.flam*"))
    assert len(paths) == 284
    for path in paths:
        flames, out = load_flames(path), tmp_path / "out.flame"
        save_flames(flames, out)
        assert out.read_bytes() == path.read_bytes(), path.name
        edited = [
            edits.replacing_xform(flame.replace(gamma=1.25), 0, flame.xforms[0].replace(weight=0.0123))
            for flame in flames
        ]
        save_flames(edited, out)
        found = differences(path.read_text("latin-1"), out.read_text("latin-1"))
        assert found == [("gamma", "1.25"), ("weight", "0.0123")] * len(flames), path.name


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_a_pack_keeps_the_flames_that_cannot_be_read(tmp_path, encoding):
    (path := tmp_path / "pack.flame").write_bytes(PACK.encode(encoding))
    assert main(["flame", str(path), "--all", "-o", str(tmp_path / "copy.flame")]) == 0
    assert (tmp_path / "copy.flame").read_bytes() == path.read_bytes()
    first, second = load_flames(path)
    for flames in [first.replace(name="火"), second, first], [second]:
        save_flames(flames, path)
        assert BAD in path.read_bytes().decode(encoding) and load_flames(path) == flames
    save_flames(second, tmp_path / "one.flame")
    assert "bad" not in (tmp_path / "one.flame").read_text()


def test_flames_added_to_a_lone_one_get_a_root(tmp_path):
    (path := tmp_path / "a.flame").write_text(GOOD, "utf-8")
    save_flames(load_flames(path) * 2, path)
    assert [tag[""] for tag in attributes(path.read_text("utf-8"))] == ["flames", *["flame", "xform"] * 2]


@pytest.mark.parametrize("version", ["", 'version="JWildfire V7"', 'version="EMBER"', 'version="Apophysis"'])
def test_every_kind_of_edit_is_read_back_and_leaves_the_rest(version):
    text = GOOD.replace("<flame", f"<flame {version}").replace(XFORM, f"{XFORM}<finalxform swirl='1.00'/>")
    (flame,) = parse_flames(text, "test")
    (xform,) = flame.xforms
    julian = Variation(name="julian", parameters=[("power", 3), ("dist", 1)])
    changes = [
        flame.replace(scale=7, supersample=3, rotate=5, estimator_radius=2, background=(0, 1, 0)),
        flame.replace(palette=default_palette()),
        flame.replace(palette=Palette.of([(0, 0, 1)] * 300)),
        edits.with_xform(flame, edits.PLAIN),
        edits.with_final(flame, False),
        flame.replace(final=flame.final.replace(color_speed=0.25)),
        flame.replace(xforms=[xform.replace(color_speed=0.25, opacity=0.5)]),
        flame.replace(xforms=[xform.replace(variations=[*xform.variations, julian])]),
    ]
    for changed in changes:
        saved = flame_xml(changed)
        (back,) = parse_flames(saved, "saved")
        assert back.replace(extras=()) == changed.replace(extras=())
        assert 'linear3D="0.50" Spherical3D="0.5"' in saved and 'swirl="1.00"' in saved
        assert ('palette="9999"' in saved) == ("<palette" not in saved) == changed.palette.stand_in
    assert 'symmetry="0.5"' in flame_xml(changes[6])  # which is all that JWildfire reads


def test_a_flame_without_its_text_still_names_its_program(data):
    for path in (data / "flames" / "dialects").glob("*.flame"):
        for flame in load_flames(path):
            bare = flame.replace(source={})
            (back,) = parse_flames(flame_xml(bare), "saved")
            assert _in_order(back.replace(extras=())) == _in_order(flame.replace(extras=())), path.name
