"""scene_classifier, with its topics, markers and diagnostics."""
