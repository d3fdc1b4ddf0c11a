"""Nav2 maps, and the images that go with them."""
