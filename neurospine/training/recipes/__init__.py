"""One recipe for each network: how its cases become training samples."""

from neurospine.training.recipes.aneurysm import AneurysmRecipe
from neurospine.training.recipes.base import Recipe
from neurospine.training.recipes.brain_locate import LocateRecipe
from neurospine.training.recipes.brain_refine import RefineRecipe
from neurospine.training.recipes.ct_edges import EdgeRecipe
from neurospine.training.recipes.spine import SpineRecipe

RECIPES: dict[str, type[Recipe]] = {
    "brain-locate": LocateRecipe,
    "brain-refine": RefineRecipe,
    "aneurysm": AneurysmRecipe,
    "spine": SpineRecipe,
    "ct-edges": EdgeRecipe,
}
