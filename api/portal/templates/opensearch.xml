<?xml version="1.0" encoding="UTF-8"?>
<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  <ShortName>fixbase</ShortName>
  <Description>Paste an error and get the fix that worked.</Description>
  <InputEncoding>UTF-8</InputEncoding>
  <Image type="image/svg+xml">{{ base }}/static/icon.svg</Image>
  <Url type="text/html" template="{{ base }}/?q={searchTerms}"/>
</OpenSearchDescription>
