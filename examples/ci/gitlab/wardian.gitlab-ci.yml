# Publishes on a tag, plans and locks on a merge request, and bumps on a schedule.
.wardian:
  image: $WARDIAN_IMAGE
  variables:
    # The checkout belongs to another user than the container's.
    GIT_CONFIG_COUNT: "1"
    GIT_CONFIG_KEY_0: safe.directory
    GIT_CONFIG_VALUE_0: "*"
  id_tokens:
    WARDIAN_ID_TOKEN:
      aud: https://$WARDIAN_REGISTRY

.ceiling-from-the-target-branch:
  script:
    - git fetch --depth=1 origin "refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - export WARDIAN_CEILING=/tmp/ceiling.toml
    - git show FETCH_HEAD:wardian-ceiling.toml >"$WARDIAN_CEILING"

# Make WARDIAN_SIGNING_KEY a protected variable, and protect the tags.
publish:
  extends: .wardian
  rules:
    - if: $CI_COMMIT_TAG =~ /\/v/
  environment: { name: publish, action: access }
  variables:
    GIT_DEPTH: "0"
  script:
    - wardian publish --changed modules "$WARDIAN_REGISTRY/$WARDIAN_NAMESPACE/{name}/aws"

plan:
  extends: .wardian
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  parallel:
    matrix:
      - ROOT: [envs/dev, envs/prod]
  variables:
    # GitLab caches only inside the project, where a merge request can put files. The store is
    # verified on every use. Compiled code is not, so it stays outside.
    XDG_CACHE_HOME: $CI_PROJECT_DIR/.cache
    WARDIAN_COMPILE_CACHE: /tmp/wardian-compiled
  cache:
    key: wardian-$CI_JOB_NAME_SLUG
    paths: [.cache/wardian/store-*]
  script:
    - !reference [.ceiling-from-the-target-branch, script]
    - wardian -chdir="$ROOT" init --locked
    # A plan that a policy denies is saved too. It holds secrets, so only the comment leaves.
    - wardian -chdir="$ROOT" plan -input=false -lock=false -out=/tmp/changes.plan || status=$?
    - mkdir -p plan-comments
    - wardian -chdir="$ROOT" show --markdown /tmp/changes.plan >"plan-comments/$CI_JOB_ID.md"
    - exit "${status:-0}"
  artifacts: { paths: [plan-comments], when: always, expire_in: 1 day }

# Scope WARDIAN_COMMENT_TOKEN to the environment "comment", so that no plan job has it.
comment:
  image: $WARDIAN_IMAGE
  needs: [plan]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: always
  environment: { name: comment, action: access }
  variables:
    GIT_STRATEGY: none
  script:
    - |
      for file in plan-comments/*.md; do
        [ -s "$file" ] || continue
        echo "PRIVATE-TOKEN: $WARDIAN_COMMENT_TOKEN" |
          curl --fail --silent --show-error --output /dev/null --header @- --data-urlencode "body@$file" \
            "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      done

# WARDIAN_FORGE_TOKEN is a project access token with the api and write_repository scopes. Scope the
# variable to the environment "bump", so that no plan job has it.
bump:
  extends: .wardian
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  environment: { name: bump, action: access }
  resource_group: wardian-bump
  script:
    - wardian bump --pr

renovate-lock:
  extends: .wardian
  rules:
    - if: $CI_MERGE_REQUEST_SOURCE_BRANCH_NAME =~ /^renovate\// && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_PROJECT_ID
  environment: { name: bump, action: access }
  script:
    - !reference [.ceiling-from-the-target-branch, script]
    - wardian bump --lock-only
    - if git diff --quiet; then exit 0; fi
    - git -c user.name=Wardian -c user.email=wardian@localhost commit --all --message="Refresh wardian.lock"
    - >-
      git -c credential.helper='!f() { echo username=wardian; echo "password=$WARDIAN_FORGE_TOKEN"; }; f'
      push "$CI_PROJECT_URL.git" "HEAD:refs/heads/$CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"
