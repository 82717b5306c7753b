# new_dotnet_project [XML]: a library with that XML in it, for the installed SDK, whose only package source is ~/feed.
new_dotnet_project() {
    export DOTNET_NOLOGO=1 DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
    export DOTNET_GENERATE_ASPNET_CERTIFICATE=false DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1
    mkdir -p ~/feed
    echo "<configuration><packageSources><clear/><add key='acme' value='$HOME/feed'/></packageSources></configuration>" >nuget.config
    cat >billing.csproj <<XML
<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup><TargetFramework>net$(dotnet --version | cut -d. -f1).0</TargetFramework></PropertyGroup>
  ${1:-}
</Project>
XML
}
