# `scene_elm edit` on this folder opens an editor. Or change names, classes, poses, speeds
# and doors here, or repaint labels.png, and then run `scene_elm map` again.
saved_as: vfe090614bdeb
format_version: 3
frame: "map"
resolution: 0.05
origin: [0.0, 0.0, 0.0]
last_id: 5
last_door_id: 4
robot_radius: 0.22
speeds:
  room_percent: 60.0
  doorway_percent: 30.0
  corridor_percent: 100.0
  other_percents: ''
  careful_percent: 25.0
  door_metres: 0.7
  ramp_metres: 0.8
places:
- id: 1
  name: "corridor_1"
  class: corridor
  area: 15.53
  pose: [6.93, 1.33, 0.0]
- id: 2
  name: "Küche"
  class: room
  area: 21.07
  pose: [2.58, 4.88, 0.0]
- id: 3
  name: "room_3"
  class: "lift"
  area: 21.07
  pose: [6.98, 4.88, 0.0]
- id: 4
  name: "room_4"
  class: room
  area: 21.07
  pose: [11.38, 3.68, 0.0]
- id: 5
  name: "corridor_5"
  class: corridor
  area: 8.22
  pose: [11.22, 1.33, 0.0]
doors:
- id: 1
  name: "Küche_door"
  former_names: ["room_2_door"]
  jambs: [[2.449, 2.28], [1.55, 2.318]]
  depth: 0.172
  places: [1, 2]
- id: 2
  name: "room_3_door"
  jambs: [[6.951, 2.29], [6.051, 2.318]]
  depth: 0.183
  places: [1, 3]
- id: 3
  name: "room_4_door"
  jambs: [[11.461, 2.268], [10.562, 2.305]]
  depth: 0.183
  places: [5, 4]
- id: 4
  name: "corridor_1_door"
  jambs: [[9.0, 0.4], [9.0, 2.2]]
  depth: 0.100
  places: [1, 5]
