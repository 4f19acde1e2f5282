"""A recipe on its way into a ground's values."""

from skiagraph.core.progress import report
from skiagraph.terrain.ground import Ground
from skiagraph.terrain.recipes import Recipe
from skiagraph.terrain.sunlight.sweep import LitSum, Sun


class LayerComputation:
    """With a `bare` ground, the sum on that less the sum on the built one, and no data where they differ."""

    def __init__(self, ground: Ground, recipe: Recipe, bare: Ground | None = None) -> None:
        self.ground, self.recipe = ground, recipe
        self._grounds = [(bare, 1), (ground, -1)] if bare else [(ground, 1)]
        self._sectors = len(recipe.sectors.azimuths) if recipe.sectors else 0
        self.steps, self.done = self._sectors + len(recipe.suns) + len(recipe.observers), 0
        ground.bare = bare
        if bare:
            bare.sums = ground.sums
        for band in reversed(range(ground.bands if recipe.weights is not None else 0)):
            ground.band = band
            ground.fill(0)

    @property
    def finished(self) -> bool:
        return self.done == self.steps

    @property
    def share(self) -> float:
        """About how much of the sum is in the values, since every beginning is a fair sample."""
        return self.done / self.steps if self.steps else 1.0

    def advance(self) -> None:
        """Cast the next sun, sweep the next few horizons, or let the next observer look."""
        recipe, count = self.recipe, 1
        for ground, sign in self._grounds:
            if recipe.sectors and self.done < self._sectors:
                count = min(ground.skylines.at_once, self._sectors - self.done)
                ground.gather(
                    recipe.sectors, slice(self.done, self.done + count), recipe.tally._replace(weight=sign)
                )
            elif recipe.observers:
                ground.look(recipe.observers[self.done])
            else:
                sun = self.done - self._sectors
                ground.band = 0 if recipe.band is None else int(recipe.band[sun])
                ground.cast(
                    Sun(*recipe.suns[sun].tolist()), recipe.method, self._tally(sun, sign), recipe.seen
                )
        self.done += count

    def _tally(self, sun: int, sign: int) -> LitSum | None:
        recipe = self.recipe
        if recipe.weights is None:
            return None
        arrived = 0.0 if recipe.arrived is None else sign * float(recipe.arrived[sun])
        return recipe.tally._replace(weight=sign * float(recipe.weights[sun]), arrived=arrived)

    def finish(self) -> None:
        while not self.finished:
            report(self.share)
            self.advance()
            if self.done % 64 == 0:
                self.ground.value_at(0, 0)  # waits, so that progress and cancelling keep up with the GPU
