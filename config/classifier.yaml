# Parameters of the live nodes. Copy this file, and pass it as params_file:=FILE.
# Commented lines show the defaults, or an example where a value is unset by default.
/**:
  ros__parameters:
    # scene_classifier. These can be set while the node runs.
    model_path: ""              # empty: the shipped model
    # min_confidence: 0.35      # if no class is this probable, the label is unknown
    # smoothing_seconds: 3.0    # how long evidence for a place lasts; 0 turns smoothing off
    # doorway_seconds: 0.2      # how long evidence for a doorway lasts
    # hysteresis: 0.3           # the lead in probability that takes over the label
    # scan_timeout: 2.0         # seconds without a scan before the label is unknown
    # label_from: auto          # lidar: the map never gives the label

    # The lidar. Each mount_ value that is set overrides that part of TF.
    # base_frame: ""            # empty: base_link, base_footprint or the root frame
    # mount_yaw_deg: 180.0      # bearing of the lidar's zero angle; left is positive
    # mount_upside_down: true
    # mount_x: 0.2              # metres ahead of the robot's origin
    # mount_y: 0.0              # metres to its left
    # ignore_within: 0.05       # nearer returns are the robot itself, or error codes
    # blind_bearings: auto      # none, or degrees with left positive: "135..225, -50..-40"
    # converter_path: ""        # a file from `scene_elm convert`

    # Poses. auto: scan matching, with the odometry as its first guess.
    # motion: auto              # or odometry, scans or none

    # Places, for all three nodes, which read base_frame too.
    # The first two can be set on any one node while it runs, and then reach scene_places.
    # places_path: ""           # a folder from `scene_elm map`, or of such floors; empty: scene_places cuts the live map
    # floor: ""                 # one of those floors; empty: the one that fits the live map
    # create_places: false      # create places_path from the live map, if it does not exist
    # pose_timeout: 3.0         # seconds without TF before the place is unknown
    # robot_radius: 0.22        # metres that goals and the keep-out mask leave; unset: the folder's
    # door_wait_seconds: 30.0   # before a shut door on the way

    # scene_speed_limit, in percent of the top speed. These can be set while the node runs.
    # One that is set here holds over the folder's.
    # room_percent: 60.0
    # doorway_percent: 30.0
    # corridor_percent: 100.0
    # other_percents: ""        # of your own classes: "lift=20, lobby=50"
    # careful_percent: 25.0     # for unknown, a class without a speed, and stopped inputs
    # door_metres: 0.7          # this near to a door, doorway_percent holds
    # ramp_metres: 0.8          # over this distance before that, the speed falls
    # rise_per_second: 20.0     # percentage points; the limit falls at once
    # input_timeout: 0.7        # seconds; keep it above the time between two scans
