# new_maven_project [XML]: a pom.xml with that XML in it, which builds offline with the distribution's plugins.
new_maven_project() {
    mkdir -p ~/.m2 src/main/java
    cat >~/.m2/settings.xml <<XML
<settings><mirrors><mirror>
  <id>central</id><mirrorOf>*</mirrorOf><url>file:///usr/share/maven-repo</url>
</mirror></mirrors></settings>
XML
    cat >pom.xml <<XML
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>com.acme</groupId><artifactId>billing</artifactId><version>1.0</version>
  ${1:-}
</project>
XML
    export MAVEN_OPTS="-Duser.home=$HOME -XX:TieredStopAtLevel=1 -Dorg.slf4j.simpleLogger.defaultLogLevel=error"
}

# XML for new_maven_project. The plugins' versions are those that the distribution has.
ON_JAVA_11="<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>
</properties><build><plugins>
<plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
<plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>
</plugins></build>"
