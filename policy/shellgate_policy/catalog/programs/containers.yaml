# Docker, Podman and Compose. Whoever can start a container can act as root on its host.
version: 1
shared:
  - &asks
    effects: reads-only
    flags: >-
      -a|--all -q|--quiet -f|--filter= --format= --no-trunc -s|--size -l|--latest -n|--last= --digests
      --no-stream --type= -v|--verbose
    args: text...
  - &logs
    effects: reads-only
    flags: -f|--follow -n|--tail= --since= --until= -t|--timestamps --no-color --no-log-prefix
    args: text...
  - &changes {effects: privileged, style: open, args: text...}
  - &removes {effects: privileged destructive, style: open, args: text...}
  - &pulls {effects: installs network, style: open, args: text...}
  - &pushes {effects: publishes network, style: open, args: text...}
  - &runs
    effects: privileged
    style: open ordered
    flags: >-
      -v|--volume=edit(before:) --mount=unsafe --env-file=read -e|--env= -p|--publish= -w|--workdir=
      -u|--user= --name= --network= --entrypoint= --platform= -i|--interactive -t|--tty -d|--detach --rm
      --privileged
    args: text...
    caveat: it runs a command in a container
    grant: never
  - &builds
    effects: runs-project-code installs network
    flags: >-
      -t|--tag= -f|--file=project --build-arg= --target= --platform= --no-cache --pull --progress= -q|--quiet
      --load --push --label= --cache-from=
    args: location...
    when: [{flag: --push, adds: publishes}]
  - &compose
    flags: >-
      -f|--file=project -p|--project-name= --profile= --env-file=read --project-directory=chdir --progress=
      --ansi=
    commands:
      ps ls images top port version:
        effects: reads-only
        flags: -a|--all -q|--quiet --format= --services --status= --short
        args: text...
      logs: *logs
      config:
        effects: reads-only
        flags: -q|--quiet --services --volumes --profiles --images --format= --no-interpolate
        when:
          - without: -q --services --volumes --profiles --images
            caveat: it prints the values of the project's env files
      build: *builds
      up create start restart: {<<: *changes, effects: privileged runs-project-code network}
      stop kill pause unpause: *changes
      down rm:
        <<: *changes
        flags: -v|--volumes --rmi= --remove-orphans
        when: [{flag: -v --rmi, adds: destructive}]
      run exec: *runs
      pull: *pulls
      push: *pushes
programs:
  docker podman nerdctl:
    env: {DOCKER_BUILDKIT: text, "DOCKER_*": unsafe, "CONTAINER_*": unsafe}
    flags: -H|--host=unsafe -c|--context=unsafe -v|--version
    commands:
      ps images inspect info version history top port stats diff: *asks
      logs: *logs
      build: *builds
      run exec create: *runs
      start stop restart kill pause unpause rename tag commit load login logout: *changes
      cp: {effects: privileged, flags: -a -L -q, args: read-tree write-tree}
      save export: {effects: privileged, flags: -o|--output=write, args: text...}
      rm rmi: *removes
      pull: *pulls
      push: *pushes
      compose: *compose
      container image volume network system context buildx|builder:
        commands:
          ls|list|ps inspect history top port stats df info show version: *asks
          logs: *logs
          build: *builds
          run exec: *runs
          create start stop restart kill tag connect disconnect use: *changes
          rm|remove prune reset: *removes
          pull: *pulls
          push: *pushes

  docker-compose|podman-compose: *compose

examples: |
  docker ps -a --filter name=db            => reads-only
  docker logs --tail 50 web                => reads-only
  docker -H tcp://example.org ps           => reads-only, host example.org, caveat
  docker build -t app .                    => runs-project-code, network, installs, read .
  docker run --rm -v ./data:/data alpine ls => privileged, read data, write data, caveat
  docker system prune -af                  => destructive, privileged
  docker push example.org/app              => network, publishes
  docker compose -f dev.yaml ps            => runs-project-code, read dev.yaml
  docker compose config                    => reads-only, caveat
  docker-compose down -v                   => destructive, privileged
