"""From a click to a sac: `clicks` checks it, `search` zooms in through `views`, and `outline` cuts it off."""
