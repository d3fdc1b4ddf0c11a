"""What every other folder uses: errors, settings, class names, limits and safe writing."""
