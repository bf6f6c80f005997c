<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="shop.ItemsTest" time="0.122" tests="4" errors="0" skipped="1" failures="0">
  <properties>
  </properties>
  <testcase name="shipsAbroad" classname="shop.ItemsTest" time="0">
    <skipped/>
  </testcase>
  <testcase name="addsItem0" classname="shop.ItemsTest" time="0.011"/>
  <testcase name="addsItem1" classname="shop.ItemsTest" time="0.004"/>
  <testcase name="addsItem2" classname="shop.ItemsTest" time="0.004"/>
</testsuite>
