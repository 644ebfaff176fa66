# Publishes each module under modules/ when it is tagged, as in vpc/v1.2.0.
name: Publish
on:
  push:
    tags: ["*/v*"]
permissions:
  contents: read
  id-token: write
jobs:
  publish:
    runs-on: ubuntu-latest
    container:
      image: ${{ vars.WARDIAN_IMAGE }}
      options: --user root
      # The checkout belongs to another user than the container's.
      env: { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: safe.directory, GIT_CONFIG_VALUE_0: "*" }
    # Keep the signing key in this environment, open only to tags.
    environment: publish
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Publish
        env:
          ADDRESS: ${{ vars.WARDIAN_REGISTRY }}/${{ vars.WARDIAN_NAMESPACE }}/{name}/aws
          WARDIAN_SIGNING_KEY: ${{ secrets.WARDIAN_SIGNING_KEY }}
        run: wardian publish --changed modules "$ADDRESS"
