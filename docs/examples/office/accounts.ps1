#ps1_sysnative
$ErrorActionPreference = 'Stop'
Set-TimeZone -Id 'UTC'
Install-WindowsFeature -Name Web-Server
