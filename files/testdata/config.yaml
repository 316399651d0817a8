pools: {source: {slots: 4}}
retention: 90d
