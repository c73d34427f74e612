"""Pictures of results. Nothing here touches pyplot, so no display is needed and no global state changes."""
