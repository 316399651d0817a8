jobs:
  child: {workflow: approval}
  after: {needs: child, uses: noop}
