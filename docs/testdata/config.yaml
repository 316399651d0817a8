calendars: {bank-holidays: {exclude: [2027-01-18]}}
