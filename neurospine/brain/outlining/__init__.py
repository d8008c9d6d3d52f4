"""From scans to regions: `locate` finds suspects, `refine` outlines them, and `cascade` joins the steps."""
