"""The classic study, and the converter between lidars."""
