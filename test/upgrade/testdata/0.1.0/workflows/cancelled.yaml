jobs:
  work: {run: sleep 600}
  cleanup: {needs: work, when: always, run: 'test -n "$UPGRADED" || sleep 600'}
