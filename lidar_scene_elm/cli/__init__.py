"""The scene_elm command, one module for each subcommand."""
