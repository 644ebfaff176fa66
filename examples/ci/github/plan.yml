# Plans each root on every pull request, with exactly what its lock says, and posts the plans.
name: Plan
on: pull_request
permissions:
  contents: read
  id-token: write
jobs:
  plan:
    runs-on: ubuntu-latest
    container:
      image: ${{ vars.WARDIAN_IMAGE }}
      options: --user root
      # The checkout belongs to another user than the container's.
      env: { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: safe.directory, GIT_CONFIG_VALUE_0: "*" }
    strategy:
      fail-fast: false
      matrix:
        root: [envs/dev, envs/prod]
    env:
      ROOT: ${{ matrix.root }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Take the ceiling from the base branch
        env:
          BASE: ${{ github.event.pull_request.base.ref }}
        run: |
          git show "origin/$BASE:wardian-ceiling.toml" >"$RUNNER_TEMP/ceiling.toml"
          echo "WARDIAN_CEILING=$RUNNER_TEMP/ceiling.toml" >>"$GITHUB_ENV"
      # Only the store, which is verified on every use. Compiled code is not, so it is not cached.
      - uses: actions/cache@v4
        with:
          path: ~/.cache/wardian/store-*
          key: wardian-${{ hashFiles(format('{0}/wardian.lock', matrix.root)) }}
          restore-keys: wardian-
      - run: wardian -chdir="$ROOT" init --locked
      - run: wardian -chdir="$ROOT" plan -input=false -lock=false -out="$RUNNER_TEMP/changes.plan"
      # A plan that a policy denies is saved too. It holds secrets, so only the comment leaves.
      - name: Write the comment
        if: ${{ !cancelled() }}
        run: |
          if [ -f "$RUNNER_TEMP/changes.plan" ]; then
            wardian -chdir="$ROOT" show --markdown "$RUNNER_TEMP/changes.plan" >plan-comment.md
          fi
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: comment-${{ strategy.job-index }}
          path: plan-comment.md
          if-no-files-found: ignore
          overwrite: true
          retention-days: 1
  # A job of its own, so that no code from the pull request runs beside a token that can write.
  comment:
    needs: plan
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: comment-*
      - name: Post each plan
        env:
          GH_TOKEN: ${{ github.token }}
          REQUEST: ${{ github.event.pull_request.html_url }}
        run: |
          find . -name plan-comment.md -size +0 -print0 | sort -z |
            xargs -0 -r -n 1 gh pr comment "$REQUEST" --body-file
