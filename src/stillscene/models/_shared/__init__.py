"""What several built-in methods have in common. Users' models need none of it."""
