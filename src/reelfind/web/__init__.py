"""The web app: an HTTP API over `Library`, and the static pages that use it."""
