# Parameters of scene_trainer. Copy this file, and pass it as params_file:=FILE.
# Commented lines show the defaults, or an example where a value is unset by default.
# The lidar parameters of classifier.yaml apply here too.
/**:
  ros__parameters:
    # bags: ["drive_1", "lift=in_the_lift"]
    model_path: ""              # where to save the model
    # from_model: ""            # a model to adapt, or "shipped"; empty: train a new one
    # report_path: ""           # where to write an HTML report

    # scan_topic: ""            # empty: /scan, or the bag's only LaserScan topic
    # odom_topic: ""            # empty: /odom, or the only Odometry topic; or "none"
    # table_classes: ""         # what a table's class numbers mean, as in "0=room,1=corridor"
    # places: ""                # a folder from `scene_elm map`, to label a localised drive by

    # recipe: default           # or classic_raw, classic_neighbour_mean, classic_normalised
    # seed: 0
    # held_out_share: 0.25      # of each class, scored before it joins the training

    # Unset, these come from the recipe.
    # neurons: 2000
    # activation: relu
    # regularisation: 50.0      # 0 uses the pseudo-inverse
    # class_balance: 1.0        # 1 weighs every class alike, 0 every scan
    # simulated_weight: 1.0     # of a simulated scan beside a recorded one; 0 uses none
