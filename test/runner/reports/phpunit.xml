<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="/app/tests" tests="6" assertions="4" errors="1" warnings="0" failures="1" skipped="1" time="0.002627">
    <testsuite name="CartTest" file="/app/tests/CartTest.php" tests="2" assertions="1" errors="1" warnings="0" failures="1" skipped="0" time="0.002436">
      <testcase name="testBuildsTheInvoice" class="CartTest" classname="CartTest" file="/app/tests/CartTest.php" line="3" assertions="1" time="0.002158">
        <failure type="PHPUnit\Framework\ExpectationFailedException">CartTest::testBuildsTheInvoice
Failed asserting that two arrays are identical.
--- Expected
+++ Actual
@@ @@
 Array &amp;0 (
-    'currency' =&gt; 'EUR'
-    'total' =&gt; 4200
+    'currency' =&gt; 'USD'
+    'total' =&gt; 4150
 )

/app/tests/CartTest.php:5</failure>
        <system-out>debug: cart id is c-981
</system-out>
      </testcase>
      <testcase name="testRendersTheReceipt" class="CartTest" classname="CartTest" file="/app/tests/CartTest.php" line="7" assertions="0" time="0.000278">
        <error type="RuntimeException">CartTest::testRendersTheReceipt
RuntimeException: Status: pending

/app/tests/CartTest.php:8</error>
      </testcase>
    </testsuite>
    <testsuite name="ItemsTest" file="/app/tests/ItemsTest.php" tests="4" assertions="3" errors="0" warnings="0" failures="0" skipped="1" time="0.000192">
      <testsuite name="ItemsTest::testAddsItem" tests="3" assertions="3" errors="0" warnings="0" failures="0" skipped="0" time="0.000081">
        <testcase name="testAddsItem with data set #0" class="ItemsTest" classname="ItemsTest" file="/app/tests/ItemsTest.php" line="7" assertions="1" time="0.000058"/>
        <testcase name="testAddsItem with data set #1" class="ItemsTest" classname="ItemsTest" file="/app/tests/ItemsTest.php" line="7" assertions="1" time="0.000014"/>
        <testcase name="testAddsItem with data set #2" class="ItemsTest" classname="ItemsTest" file="/app/tests/ItemsTest.php" line="7" assertions="1" time="0.000009"/>
      </testsuite>
      <testcase name="testShipsAbroad" class="ItemsTest" classname="ItemsTest" file="/app/tests/ItemsTest.php" line="8" assertions="0" time="0.000111">
        <skipped/>
      </testcase>
    </testsuite>
  </testsuite>
</testsuites>
