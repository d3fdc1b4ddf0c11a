# `scene_elm edit` on this folder opens an editor. Or change names, classes, poses, speeds
# and doors here, or repaint labels.png, and then run `scene_elm map` again.
format_version: 2
frame: "map"
resolution: 0.05
origin: [0.0, 0.0, 0.0]
last_id: 5
last_door_id: 4
speeds:
  room_percent: 60.0
  doorway_percent: 30.0
  corridor_percent: 100.0
  other_percents: lift=20
  careful_percent: 25.0
  door_metres: 0.7
  ramp_metres: 0.8
places:
- id: 1
  name: "corridor_1"
  class: corridor
  area: 16.04
  pose: [6.98, 1.33, 0.0]
- id: 2
  name: "Küche"
  class: room
  area: 21.12
  pose: [2.58, 4.88, 0.0]
- id: 3
  name: "room_3"
  class: "lift"
  area: 21.13
  pose: [6.98, 4.88, 0.0]
- id: 4
  name: "room_4"
  class: room
  area: 21.11
  pose: [11.43, 4.88, 0.0]
- id: 5
  name: "corridor_5"
  class: corridor
  area: 7.54
  pose: [11.38, 1.33, 0.0]
doors:
- id: 1
  name: "Küche_door"
  jambs: [[1.495, 2.255], [2.467, 2.248]]
  depth: 0.177
  places: [2, 1]
- id: 2
  name: "room_3_door"
  jambs: [[6.098, 2.209], [6.863, 2.214]]
  depth: 0.103
  places: [3, 1]
- id: 3
  name: "corridor_1_door"
  jambs: [[9.35, 0.4], [9.35, 2.2]]
  depth: 0.100
  places: [1, 5]
- id: 4
  name: "room_4_door"
  jambs: [[10.531, 2.255], [11.494, 2.227]]
  depth: 0.121
  places: [4, 5]
