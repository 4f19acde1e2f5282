"""A label volume that is on the GPU, and stays there."""

from collections.abc import Sequence

import numpy as np

from skiagraph.device import DeviceArray
from skiagraph.drr.labels import Labels
from skiagraph.volume.model import Volume, resident
from skiagraph.xray.cuda.regions import labels_in, looked_up, picked, regions_of
from skiagraph.xray.regions import Regions


class DeviceLabels(Labels):
    """Of an integer type, in one layer."""

    def _take(self, labels: Volume) -> np.ndarray:
        held = resident(labels)
        assert held
        self._layers, self._present = (held,), labels_in(held)
        return self._present

    def _resample(self, to_labels: np.ndarray, shape: tuple[int, ...]) -> None:
        terms = [np.outer(np.arange(shape[2 - axis]), to_labels[:, axis]) for axis in range(2)]
        terms.append(np.array([to_labels[:, 2:] @ (z, 1) + 0.5 for z in range(shape[0])]))
        self._layers = (picked(self._layers[0], terms),)
        self._present = labels_in(self._layers[0])

    def _is_empty(self) -> bool:
        return not self._present.any()

    def _regions_of(self, layer: DeviceArray) -> Regions:
        return regions_of(layer, self._present)

    def kept(
        self,
        isolate: bool,
        structures: Sequence[int | str] | None,
        without: Sequence[int | str],
        within: np.ndarray | None,
    ) -> DeviceArray:
        present = self._present.tolist()
        chosen = {*(self.chosen(structures) if isolate else present)} - {*self.chosen(without)}
        table = np.array([label in chosen for label in present], np.uint8)
        return looked_up(self._layers[0], self._present, table, within)

    def release(self) -> None:
        """Its own arrays are freed with their last reference. The volume's are not its to free."""
        self._layers = ()
        vars(self).pop("regions", None)
