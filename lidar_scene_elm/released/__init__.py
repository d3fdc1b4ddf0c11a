"""Names of earlier releases, kept working. Nothing else in the package uses them."""
