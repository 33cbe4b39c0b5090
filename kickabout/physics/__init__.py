"""A narrow batched world, with PyBullet and MuJoCo behind it."""
