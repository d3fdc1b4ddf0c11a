"""The map and the owner's edits are the truth. Here the places are derived from them."""

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.maps.occupancy_grid import OccupancyGrid
from lidar_scene_elm.places.editing.edits import SHAPES, Edits
from lidar_scene_elm.places.editing.furniture import Furniture
from lidar_scene_elm.places.editing.numbering import named
from lidar_scene_elm.places.editing.pins import reapplied_pins
from lidar_scene_elm.places.editing.shapes import reshaped
from lidar_scene_elm.places.navigation.goals import with_usable_goals
from lidar_scene_elm.places.places import Places, Segments


def derived(
    found: Segments, grid: OccupancyGrid, edits: Edits | None = None, earlier: Places | None = None
) -> tuple[Places, Edits]:
    """What the ELMs found on a map, with every edit that applies. `earlier` pass on their ids."""
    places, edits, free = named(found, grid.layout, grid.frame), edits or Edits(), grid.free
    alike, items = edits.maps_like(grid), []
    for edit in edits.items:
        if edit.verb in SHAPES:
            try:
                if edit.map not in alike:
                    raise InputError("it was made on a map whose walls lie elsewhere")
                places, edit = reshaped(places, edit, free), edit._replace(waiting="")
            except InputError as error:
                edit = edit._replace(waiting=str(error))
        items.append(edit)
    edits = edits._replace(items=tuple(items))
    if earlier:
        segments = Segments(places.ids, places.kinds, places.doors)
        numbered = named(segments, grid.layout, grid.frame, earlier.without_furniture())
        places, edits = reapplied_pins(numbered, places, edits)
    places = Furniture.of(grid).within(places)._replace(walls=grid.walls)
    return with_usable_goals(places, places.by_id), edits
