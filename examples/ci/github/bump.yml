# Opens, updates and closes pull requests for newer versions.
name: Bump
on:
  schedule:
    - cron: "17 5 * * 1-5"
  workflow_dispatch:
permissions:
  contents: write
  id-token: write
  pull-requests: write
concurrency: wardian-bump
jobs:
  bump:
    runs-on: ubuntu-latest
    container:
      image: ${{ vars.WARDIAN_IMAGE }}
      options: --user root
      # The checkout belongs to another user than the container's.
      env: { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: safe.directory, GIT_CONFIG_VALUE_0: "*" }
    steps:
      # What is pushed with the default token starts no checks, so an App's token comes first.
      - uses: actions/create-github-app-token@v2
        id: app
        if: vars.WARDIAN_APP_ID != ''
        with:
          app-id: ${{ vars.WARDIAN_APP_ID }}
          private-key: ${{ secrets.WARDIAN_APP_KEY }}
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Bump
        env:
          WARDIAN_FORGE_TOKEN: ${{ steps.app.outputs.token || github.token }}
        # Add --plan, and credentials that can read your state, for a plan in each body.
        run: wardian bump --pr
