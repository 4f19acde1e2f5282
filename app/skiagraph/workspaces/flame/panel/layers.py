"""Stepping between a JWildfire flame's layers. The xforms and the palette on show are the chosen one's."""

from PyQt6.QtWidgets import QHBoxLayout, QWidget

from skiagraph.flame.editing.pack import choosing_layer, with_new_layer, without_current_layer
from skiagraph.ui.actions import action, button
from skiagraph.ui.controls import Choice
from skiagraph.ui.session import Session


class LayerChooser(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.choice = Choice()
        self.choice.setAccessibleName("Layer")
        self.choice.setToolTip("<p>The layer whose palette and xforms are being edited.</p>")
        self.choice.activated.connect(lambda layer: session.set_params(choosing_layer(session.params, layer)))
        self.commands = [
            action(self, title, lambda edit=edit: session.set_params(edit(session.params)), symbol=symbol)  # type: ignore[misc]
            for title, edit, symbol in (
                ("Add a layer", with_new_layer, "add"),
                ("Remove the layer", without_current_layer, "remove"),
            )
        ]
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.choice, 1)
        for command in self.commands:
            layout.addWidget(button(command))

    def refresh(self) -> None:
        params = self._session.params
        count = 1 + len(params.flame.layers)
        if self.choice.count() != count:
            self.choice.clear()
            self.choice.addItems(f"Layer {layer + 1} of {count}" for layer in range(count))
        self.choice.setCurrentIndex(params.layer)
        layered = params.flame.program == "jwildfire" or count > 1
        self.setVisible(layered)
        for command in self.commands:
            command.setVisible(layered)
        self.commands[1].setEnabled(count > 1)
