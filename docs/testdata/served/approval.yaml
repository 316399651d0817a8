jobs: {approve: {signal: publish}}
