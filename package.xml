<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>lidar_scene_elm</name>
  <version>1.0.0</version>
  <description>Tells a robot whether it is in a room, a doorway or a corridor, from a 2D lidar.</description>
  <maintainer email="maintainers@example.org">lidar_scene_elm maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- The nodes -->
  <exec_depend>action_msgs</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <!-- Rolling has no release of Nav2. Build it from source there, or the nodes run without it. -->
  <exec_depend condition="$ROS_DISTRO != rolling">nav2_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>unique_identifier_msgs</exec_depend>
  <exec_depend>vision_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <!-- Launch files. rviz2 is left out, so that a robot without a screen does not install it. -->
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>ros2bag</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>ros2run</exec_depend>
  <exec_depend>rosbag2_storage_default_plugins</exec_depend>
  <!-- Humble's default plugins have no MCAP, which `scene_elm simulate` writes. -->
  <exec_depend>rosbag2_storage_mcap</exec_depend>

  <!-- Training, bags, maps, reports and the editor -->
  <exec_depend>python3-aiohttp</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>mcap-ros2-support</exec_depend>
  <exec_depend>python3-rosbags-pip</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-skimage</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
