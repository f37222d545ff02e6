"""The playground's page, in real browsers."""
