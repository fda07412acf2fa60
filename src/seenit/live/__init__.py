"""A live camera on a poor link: the device tracks and verifies, and the collection only names candidates."""
