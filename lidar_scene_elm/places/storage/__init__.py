"""The folder of places: its files, their history, and changes made by hand."""
