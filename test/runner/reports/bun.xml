<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="bun test" tests="6" assertions="4" failures="2" skipped="1" time="0.107606734">
  <testsuite name="items.test.ts" file="items.test.ts" tests="4" assertions="3" failures="0" skipped="1" time="0">
    <testcase name="adds item 0" classname="" time="0.000159" file="items.test.ts" line="2" assertions="1" />
    <testcase name="adds item 1" classname="" time="0.000101" file="items.test.ts" line="2" assertions="1" />
    <testcase name="adds item 2" classname="" time="0.000004" file="items.test.ts" line="2" assertions="1" />
    <testcase name="ships abroad" classname="" time="0" file="items.test.ts" line="3" assertions="0">
      <skipped />
    </testcase>
  </testsuite>
  <testsuite name="cart.test.ts" file="cart.test.ts" tests="2" assertions="1" failures="2" skipped="0" time="0">
    <testsuite name="cart" file="cart.test.ts" line="2" tests="2" assertions="1" failures="2" skipped="0" time="0">
      <testcase name="builds the invoice" classname="cart" time="0.00037" file="cart.test.ts" line="3" assertions="1">
        <failure type="AssertionError" />
      </testcase>
      <testcase name="renders the receipt" classname="cart" time="0.000075" file="cart.test.ts" line="7" assertions="0">
        <failure type="AssertionError" />
      </testcase>
    </testsuite>
  </testsuite>
</testsuites>
