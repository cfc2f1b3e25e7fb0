"""Image operations that know nothing of backgrounds: labels, colour, components and cells."""
