"""Published versions, the champion, and prediction."""
