"""Telling the sequences of a study apart, checking them, and recording how they were prepared."""
