"""A field for a length."""

from skiagraph.core.errors import ParameterError
from skiagraph.core.lengths import length_text, parse_length
from skiagraph.files.numbers import with_point
from skiagraph.ui.controls.number import NumberField


class LengthField(NumberField):
    """Its value is in millimetres, as a bare number is. It shows the unit that suits, and takes any."""

    def textFromValue(self, value: float) -> str:
        return length_text(value, digits=6)

    def _parse(self, text: str | None) -> float | None:
        try:
            return parse_length(with_point(text or ""))
        except ParameterError:
            return None

    def valueFromText(self, text: str | None) -> float:
        value = self._parse(text)
        # Leaving the field untouched must not round the value to the digits shown.
        return self.value() if value is None or text == self.textFromValue(self.value()) else value
