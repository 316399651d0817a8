pools:
  source: {slots: 2}   # the most extracts at once, across all runs
calendars:
  holidays:
    yearly: [01-01, 12-25, 12-26]
