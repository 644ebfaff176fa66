# Renovate edits constraints but not wardian.lock. This adds the locks to its pull requests.
name: Lock
on: pull_request
permissions:
  contents: write
  id-token: write
concurrency: wardian-lock-${{ github.event.pull_request.number }}
jobs:
  lock:
    if: >-
      startsWith(github.head_ref, 'renovate/') &&
      github.event.pull_request.head.repo.full_name == github.repository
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
          ref: ${{ github.head_ref }}
          fetch-depth: 0
          token: ${{ steps.app.outputs.token || github.token }}
      - name: Take the ceiling from the base branch
        env:
          BASE: ${{ github.event.pull_request.base.ref }}
        run: |
          git show "origin/$BASE:wardian-ceiling.toml" >"$RUNNER_TEMP/ceiling.toml"
          echo "WARDIAN_CEILING=$RUNNER_TEMP/ceiling.toml" >>"$GITHUB_ENV"
      - name: Refresh the locks
        run: wardian bump --lock-only
      - name: Push them
        if: ${{ !cancelled() }}
        run: |
          git diff --quiet && exit
          git -c user.name=Wardian -c user.email=wardian@localhost commit --all --message="Refresh wardian.lock"
          git push
