"""From a raw scan to features. Needs numpy only."""
