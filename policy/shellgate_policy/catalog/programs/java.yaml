# The JDK, Maven, Gradle and sbt. A build may fetch the dependencies that it declares: that counts as running
# the project. So does `mvn install`, which only copies the build into Maven's own cache.
version: 1
shared:
  - &argument-files {"@*": unsafe}
programs:
  java:
    effects: runs-project-code
    style: words
    flags: >-
      -cp|-classpath|--class-path=project(each:) -p|--module-path=project(each:) -jar -m|--module -D=path -ea*
      -da* -Xmx* -Xms* -Xss* -Xshare:* -XX:+Use* -XX:-Use* -XX:+Print* -XX:Max* -verbose* -server
      --enable-preview --source= --add-opens= --add-exports= --add-modules= --enable-native-access= -version
      -showversion
    args: script
    when:
      - {flag: -version, operands: 0, effects: reads-only}
      - {first: "@*", caveat: it takes options from a file}
      - {first: "jdk.* java.* sun.* com.sun.*", caveat: it runs one of the JDK's own tools}

  javac:
    # Annotation processors on the class path are run.
    effects: runs-project-code
    style: words
    flags: >-
      -d=write -s=write -h=write -cp|-classpath|--class-path=project(each:) -p|--module-path=project(each:)
      -sourcepath|--source-path=list(each:) -processorpath=project(each:) -source|--source= -target|--target=
      --release= -encoding= -g -g:* -Xlint* -Xdiags:* -Xmaxerrs= -proc:* -Werror -nowarn -deprecation
      -parameters -verbose -version --enable-preview --add-modules= --add-exports=
    args: read...
    matching: *argument-files

  javap jdeps:
    effects: reads-only
    style: words
    flags: >-
      -cp|-classpath|--class-path=read(each:) -c -p|-private -public -protected -v|-verbose -l -s -constants
    args: path...

  jar:
    effects: reads-only
    style: bundled
    flags: >-
      -t|--list -c|--create -u|--update -x|--extract -f|--file=read -v|--verbose -d|--describe-module
      -C=read-tree -e|--main-class= -m|--manifest=read
    args: text...
    matching: *argument-files
    when:
      - {flag: -c -u, args: read-tree..., roles: -f=write}
      - {flag: -C, arg: ".. ../* */../*", touches: opaque ..}
      - {flag: -x, touches: write-tree .}

  mvn|mvnw|mvnd:
    effects: runs-project-code
    style: words
    flags: >-
      -q|--quiet -B|--batch-mode -e|--errors -X|--debug -o|--offline -U|--update-snapshots -N|--non-recursive
      -ntp|--no-transfer-progress -nsu -am|--also-make -amd|--also-make-dependents -fae|--fail-at-end
      -ff|--fail-fast -fn|--fail-never -pl|--projects= -rf|--resume-from= -P|--activate-profiles=
      -T|--threads= -D|--define=path -f|--file=project -s|--settings=project -l|--log-file=write
      -V|--show-version -v|--version --color=
    args: text...
    grant: 1
    # The goals of the usual plugins. These take no part in the conditions below.
    matching:
      "*:*:*": unsafe
      "dependency:tree dependency:list dependency:analyze dependency:resolve dependency:build-classpath": text
      "help:effective-pom help:evaluate help:active-profiles compiler:* surefire:* failsafe:*": text
      "resources:*": text
      "jacoco:* spotless:* checkstyle:* pmd:* spotbugs:check javadoc:* enforcer:* fmt:*": text
      "spring-boot:run quarkus:dev exec:java": text
    when:
      - {arg: "deploy deploy:* *-deploy release:* jib:build *:push", adds: publishes network}
      - {arg: "*:*", caveat: it names a plugin that Maven would fetch and run}
      - flag: >-
          -D=exec.executable* -D=*classpath* -D=maven.ext.* -D=jvm=* -D=*executable=* -D=*argLine=*agent*
          -D=*argLine=*-XX:On* -D=*jvmArg*agent* -D=*jvmArg*-XX:On* -D=*output*=.* -D=*output*=*/.*
          -D=maven.repo.*
        caveat: a property names another program to run or a place to write

  gradle|gradlew:
    effects: runs-project-code
    flags: >-
      -q|--quiet -i|--info -d|--debug -w|--warn -s|--stacktrace -S|--full-stacktrace -x|--exclude-task=
      --tests= --continue --offline --parallel --no-parallel --daemon --no-daemon --build-cache
      --no-build-cache --rerun --rerun-tasks --configuration-cache --no-configuration-cache
      --refresh-dependencies --console= --warning-mode= --max-workers= -m|--dry-run --fail-fast --all
      --configuration= --dependency= --args= --stop --status --scan --no-scan -v|--version
      -P|--project-prop=path -D|--system-prop=path -p|--project-dir=chdir -b|--build-file=project
      -I|--init-script=project --write-locks
    args: text...
    grant: 1
    when:
      # Gradle takes any unique abbreviation of a task's name.
      - arg: "pu* *:pu* *[Pp]ublish* depl* *[Dd]eploy* up* *:up* rel* *:rel* *Push* jib *:jib"
        adds: publishes network
      - {operands: 1, first: publishToMavenLocal, effects: runs-project-code}
      - {arg: "flywayClean *:flywayClean *[Dd]ropAll", adds: destructive}
      - {flag: --scan, adds: publishes network}
      - flag: -D=org.gradle.java.home* -D=*agent* -D=*-XX:On* -P=org.gradle.java.*
        caveat: a property names other code to run

  ant:
    effects: runs-project-code
    style: words
    flags: -f|-file|-buildfile=project -q|-quiet -v|-verbose -p|-projecthelp -version -D=pasted
    args: text...
    grant: 1
    when: [{arg: "*deploy* *publish* release* upload*", adds: publishes network}, {arg: install*, adds: installs}]

  sbt:
    effects: runs-project-code
    style: words
    flags: -batch|--batch -no-colors|--no-colors --client -v
    args: unsafe...
    matching:
      "*[;\x01-\e]*": unsafe
      "compile test clean run package doc Test/compile testQuick testOnly?* scalafmt*": text
    when: [{arg: "*publish* *release*", adds: publishes network}]

  ktlint google-java-format:
    effects: writes
    flags: -F|--format -i|-r|--replace -n|--dry-run --set-exit-if-changed --aosp
    args: edit...
    matching: *argument-files

examples: |
  java -Xmx1g -cp out:lib/a.jar app.Main   => runs-project-code, read app.Main, read lib/a.jar, read out
  java -jar target/app.jar --port 80       => runs-project-code, read target/app.jar
  java -javaagent:x.jar Main               => runs-project-code, read Main, caveat
  javac -d out src/Main.java               => runs-project-code, read src/Main.java, write out
  jar tf app.jar                           => reads-only, read app.jar
  mvn -q -pl core -am test -Dtest=ParserTest => runs-project-code
  mvn clean deploy                         => runs-project-code, network, publishes
  mvn org.example:plugin:1:run             => runs-project-code, caveat
  mvn test -Djvm=x                         => runs-project-code, caveat
  gradle :app:test --tests '*Parser*'      => runs-project-code
  gradle publish                           => runs-project-code, network, publishes
  gradle build --scan                      => runs-project-code, network, publishes
  sbt test                                 => runs-project-code
  sbt 'eval 1'                             => runs-project-code, caveat
