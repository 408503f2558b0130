"""The base classes, and which hook answers which question."""
