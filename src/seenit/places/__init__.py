"""Scenes, rooms and routes, recognised by their visual graphs (Pham, Mulhem and Maisonnasse)."""
