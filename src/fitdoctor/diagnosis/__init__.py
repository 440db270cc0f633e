"""The stages of a diagnosis. All of its fitting happens here."""
