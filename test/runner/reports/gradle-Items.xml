<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="shop.ItemsTest" tests="4" skipped="1" failures="0" errors="0" timestamp="2027-01-02T12:33:51.634Z" time="0.007">
  <properties/>
  <testcase name="shipsAbroad" classname="shop.ItemsTest" time="0.0">
    <skipped/>
  </testcase>
  <testcase name="addsItem0" classname="shop.ItemsTest" time="0.005"/>
  <testcase name="addsItem1" classname="shop.ItemsTest" time="0.0"/>
  <testcase name="addsItem2" classname="shop.ItemsTest" time="0.0"/>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
