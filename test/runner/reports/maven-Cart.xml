<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="shop.CartTest" time="0.003" tests="2" errors="1" skipped="0" failures="1">
  <properties>
  </properties>
  <testcase name="buildsTheInvoice" classname="shop.CartTest" time="0.002">
    <failure message="expected:&lt;4200&gt; but was:&lt;4150&gt;" type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: expected:<4200> but was:<4150>
	at shop.CartTest.buildsTheInvoice(CartTest.java:6)
]]></failure>
    <system-out><![CDATA[debug: cart id is c-981
]]></system-out>
  </testcase>
  <testcase name="rendersTheReceipt" classname="shop.CartTest" time="0">
    <error message="Status: pending" type="java.lang.IllegalStateException">java.lang.IllegalStateException: Status: pending
	at shop.CartTest.rendersTheReceipt(CartTest.java:9)
</error>
  </testcase>
</testsuite>
